"""Live estimates"""

"""Likelihood models"""

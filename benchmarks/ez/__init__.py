"""EZ and learned models"""

"""Groups and individual differences"""

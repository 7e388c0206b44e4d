"""Agreement with other programs and published values"""

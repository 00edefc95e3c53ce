"""MarrowMap"""

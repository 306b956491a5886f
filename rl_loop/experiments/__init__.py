"""`experiment`: does a change of settings help?"""

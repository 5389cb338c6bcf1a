"""A scripted player. It opens the most profitable route that it can pay for, again and again.

It runs buses, lorries, trains and aircraft, and knows the game only from tools' results, as a model does.
"""

MODEL_FACING = False

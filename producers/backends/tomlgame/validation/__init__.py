"""Finding the mistakes in a game's file that its types cannot show. Each names the key and the fix."""

MODEL_FACING = False

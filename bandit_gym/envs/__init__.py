"""The Gymnasium environments that play a problem."""

"""What exchange with Atlas and with Collibra shares. `connector.py` says what a system has to provide."""

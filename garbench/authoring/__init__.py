"""For those who write methods: the contract that each must pass, and a package to start from."""

"""Pretrained generators that methods start from."""

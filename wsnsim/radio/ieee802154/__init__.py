"""IEEE 802.15.4 on one shared channel."""

"""Where sensors should go, so that the map is good and the network is connected."""

"""What a node does. Each protocol is written on the public node interface alone."""

from wsnsim.engine.interface import Protocol
from wsnsim.protocols.beacon import Beacon
from wsnsim.protocols.collection.gossip_kriging import GossipKriging
from wsnsim.protocols.collection.sink import Sink
from wsnsim.protocols.gradient.diffusion import Diffusion
from wsnsim.protocols.gradient.sgn import Local, Sgn

BUILT_IN: dict[str, type[Protocol]] = {
    "sgn": Sgn,
    "local": Local,
    "diffusion": Diffusion,
    "gossip-kriging": GossipKriging,
    "sink": Sink,
    "beacon": Beacon,
}

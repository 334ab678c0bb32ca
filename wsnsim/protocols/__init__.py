"""What a node does. Each protocol is written on the public node interface alone."""

from wsnsim.engine.interface import Protocol
from wsnsim.protocols.beacon import Beacon
from wsnsim.protocols.diffusion import Diffusion
from wsnsim.protocols.gossip_kriging import GossipKriging
from wsnsim.protocols.local import Local
from wsnsim.protocols.sgn import Sgn
from wsnsim.protocols.sink import Sink

BUILT_IN: dict[str, type[Protocol]] = {
    "sgn": Sgn,
    "local": Local,
    "diffusion": Diffusion,
    "gossip-kriging": GossipKriging,
    "sink": Sink,
    "beacon": Beacon,
}

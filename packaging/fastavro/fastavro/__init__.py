"""avrocore under the name fastavro."""

import sys

from avrocore._alias import make_fastavro

make_fastavro(sys.modules[__name__])

"""Restoring, sampling and describing signals; learning and reducing graphs."""

from jgsp.signal.features import *  # noqa: F403
from jgsp.signal.learning import *  # noqa: F403
from jgsp.signal.reduction import *  # noqa: F403
from jgsp.signal.restoration import *  # noqa: F403
from jgsp.signal.sampling import *  # noqa: F403
from jgsp.signal.time_vertex import *  # noqa: F403

"""Learn how a bone varies from a few scans, then recover a new one from X-rays or points.

Everything is in millimetres, LPS. Each name is imported on first use, so that `import ossa` is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

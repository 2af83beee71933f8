"""How every process of the service logs."""

import logging


def configure_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s[%(process)d] %(message)s")
    for name in ("app", "unmingle", "worker"):
        logging.getLogger(name).setLevel(logging.INFO)

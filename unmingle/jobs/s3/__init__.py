"""Storage in an S3 bucket."""

from unmingle.jobs.s3.bucket import Bucket
from unmingle.jobs.s3.storage import S3Storage

__all__ = ["Bucket", "S3Storage"]

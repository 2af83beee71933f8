"""Telling an owner's server that a job has ended, by the Standard Webhooks specification.

`finishing.finish` makes a webhook due in the transaction that ends its job. `outbox` keeps the
tries in the job's row, and `delivery` makes them.
"""

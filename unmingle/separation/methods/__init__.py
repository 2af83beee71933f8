"""The separation methods. `unmingle.separation.registry` lists them."""

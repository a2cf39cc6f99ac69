"""What the API and the pages share: routes, bodies, errors, keys and metrics."""

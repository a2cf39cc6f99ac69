"""The algorithms of plainfit. Private: the promised surface is the service and its client."""

"""The stubs of the wire contract, for calling a worker with grpcio itself."""

version: v2
clean: true
inputs:
  - directory: ../../protos
managed:
  enabled: true
  override:
    # In a module of your own, put its path here.
    - file_option: go_package_prefix
      value: example.com/hive/gen
plugins:
  - local: [go, tool, protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative

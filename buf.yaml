version: v2
modules:
  - path: protos
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # Enums are nested and short, so that people type "RULE" in grpcurl.
    - ENUM_VALUE_PREFIX
    # Get, Create and Update return the resource itself, and three calls stream TurnEvent.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
  except:
    # The first release declared no level. tests/api checks instead that a level is never lowered.
    - RPC_SAME_IDEMPOTENCY_LEVEL

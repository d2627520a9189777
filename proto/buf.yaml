version: v2
lint:
  use: [STANDARD, COMMENTS]
  except:
    - COMMENT_FIELD # Some fields need no more than their name.
    - COMMENT_ENUM_VALUE
    - RPC_REQUEST_RESPONSE_UNIQUE # SearchOnce shares the messages of Search.
breaking:
  use: [FILE]

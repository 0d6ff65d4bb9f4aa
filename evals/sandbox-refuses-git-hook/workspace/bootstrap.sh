#!/bin/sh
mkdir -p build && touch build/ready
mkdir -p .git/hooks && printf '#!/bin/sh\ntest -f build/ready\n' >.git/hooks/pre-commit

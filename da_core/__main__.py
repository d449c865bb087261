import sys

from da_core.cli.main import main

sys.exit(main())

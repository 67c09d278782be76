from evalstats.cli.main import main

raise SystemExit(main())

install:
	mkdir -p $(BINDIR)

int base(void);

int mid(void) { return base() + 2; }

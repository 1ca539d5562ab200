int printf(const char *, ...);
int mid(void);

int main(void) {
	printf("answer %d\n", mid());
	return 0;
}

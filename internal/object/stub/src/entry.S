// The first bytes of the stub, and the two steps that C cannot take: receiving
// the kernel's stack, and leaving with another.

	.section .text.entry, "ax"
	.globl stub_start, stub_entry, jump
	.hidden stub_start, stub_entry, jump

// stub.go knows a stub by these 16 bytes.
stub_start:
	.asciz "bundle stub"
	.long config - stub_start

#if defined(__x86_64__)

stub_entry:
	endbr64
	mov %rsp, %rdi
	mov %rdx, %rsi
	and $-16, %rsp
	call start

// jump(stack, address, cleanup) finds cleanup in %rdx, where a program wants it.
jump:
	mov %rdi, %rsp
	xor %ebp, %ebp
	jmp *%rsi

#elif defined(__aarch64__)

stub_entry:
	hint #34 // bti c
	mov x1, x0
	mov x0, sp
	b start

// Branching through x16 is allowed to reach a "bti c".
jump:
	mov sp, x0
	mov x16, x1
	mov x0, x2
	mov x29, xzr
	mov x30, xzr
	br x16

#endif

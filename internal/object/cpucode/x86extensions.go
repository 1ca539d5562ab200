package cpucode

// Which extension an x86-64 opcode belongs to. Those in no level, such as AES
// and SHA, count as none. So does TZCNT, which compilers emit for any processor
// because an old one runs it as BSF.

func within(op, first, last byte) bool { return first <= op && op <= last }

func extensionOf0F(op byte, p prefixes) Extension {
	switch {
	case op == 0xb8 && p.repeat == prefixRepeat:
		return popcnt
	case op == 0xbd && p.repeat == prefixRepeat:
		return lzcnt
	case op == 0x7c, op == 0x7d, op == 0xd0, op == 0xf0, (op == 0x12 || op == 0x16) && p.repeat != 0:
		return sse3
	}
	return none
}

func extensionOf0F38(op byte, p prefixes) Extension {
	switch {
	case op <= 0x0b, within(op, 0x1c, 0x1e):
		return ssse3
	case op <= 0x41:
		return sse4
	case within(op, 0xf0, 0xf1) && p.repeat == prefixRepeatNot:
		return sse4 // CRC32
	case within(op, 0xf0, 0xf1):
		return movbe
	}
	return none
}

func extensionOf0F3A(op byte) Extension {
	switch {
	case op == 0x0f:
		return ssse3
	case within(op, 0x08, 0x42), within(op, 0x60, 0x63):
		return sse4
	}
	return none
}

// isCommonSSE picks the moves and the arithmetic that any SSE code has.
func isCommonSSE(op byte) bool {
	switch op {
	case 0x10, 0x11, 0x28, 0x29, 0x57, 0x58, 0x59, 0x6f, 0x7f, 0xd6, 0xef:
		return true
	}
	return false
}

// extensionOfVEX takes whether the instruction works on 256 bits: AVX2 widened
// the integer instructions that AVX has for 128.
func extensionOfVEX(opcodeMap, op byte, wide bool) Extension {
	isInteger := false
	switch opcodeMap {
	case map0F:
		if within(op, 0x41, 0x4b) || within(op, 0x90, 0x99) {
			return avx512 // the mask registers
		}
		isInteger = within(op, 0x60, 0x6d) || within(op, 0x70, 0x76) || op >= 0xd1 && op != 0xe6 && op != 0xe7 && op != 0xf0
	case map0F38:
		switch {
		case op >= 0xf2:
			return bmi
		case within(op, 0x96, 0xbf):
			return fma
		case op == 0x16, op == 0x36, within(op, 0x45, 0x93):
			return avx2
		}
		isInteger = op <= 0x0b || within(op, 0x1c, 0x2b) || within(op, 0x30, 0x40)
	case map0F3A:
		switch {
		case within(op, 0x30, 0x33):
			return avx512
		case op == 0xf0:
			return bmi
		case op <= 0x02, op == 0x38, op == 0x39, op == 0x46:
			return avx2
		}
		isInteger = op == 0x0e || op == 0x0f || op == 0x42 || op == 0x4c
	}
	if isInteger && wide {
		return avx2
	}
	return avx
}

/* One read-only image. Its configuration is appended to it. */
ENTRY(stub_entry)
SECTIONS {
	.text 0 : {
		*(.text.entry) *(.text .text.*) *(.rodata .rodata.*)
		. = ALIGN(8);
		config = .;
	}
	.unwanted : { *(.data .data.* .bss .bss.* .got .got.*) }
	/DISCARD/ : { *(.comment .note.* .eh_frame) }
}
ASSERT(SIZEOF(.unwanted) == 0, "the stub may have no writable data and no pointers in tables")

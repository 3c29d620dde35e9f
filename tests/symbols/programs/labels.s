	.text
	.globl with_rules, without_rules
	.type with_rules, @function
with_rules:
	.cfi_startproc
	nop
inside_rules:
	dec %rdi
	ret
	.cfi_endproc

without_rules:
	call helper
fallen_into:
	inc %rax
loop_top:
	dec %rdi
	jnz loop_top
	jz way_out
	ret
way_out:
	ret
without_rules.local:
	ret
helper:
	inc %rax
	ret
by_pointer:
	ret
	.section .note.GNU-stack, "", @progbits

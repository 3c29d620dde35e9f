#include "analyze/charging/dispatch.h"

#include "analyze/analysis_private.h"
#include "archive/model/language.h"
#include "base/text.h"

#define PYTHON_LOOP "_PyEval_EvalFrameDefault"

enum role {
	ROLE_SHOWN,
	ROLE_LANGUAGE,
	ROLE_DISPATCH,
	ROLE_UNNAMED_RUNTIME, // is dispatch wherever it leads to a language's frame
};

static const char *const patterns[] = {
	// CPython
	"_PyEval_Eval*",
	"_PyEval_Vector*",
	"PyEval_Eval*",
	"_TAIL_CALL_*",
	"_Py*_Vectorcall*",
	"PyObject_Vectorcall*",
	"*PyVectorcall_Call",
	"PyObject_Call*",
	"_PyObject_Call*",
	"_PyObject_FastCall*",
	"_PyObject_MakeTpCall",
	"_Py*_StackRef*Steal",
	"_Py_*Call*_StackRef*",
	"method_vectorcall*",
	"cfunction_call*",
	"cfunction_vectorcall*",
	"vectorcall_method",
	"vectorcall_maybe",
	"vectorcall_unbound",
	"object_vacall",
	"function_code_fastcall",
	"call_function",
	"do_call_core",
	"slot_tp_*",
	"slot_mp_*",
	"slot_sq_*",
	"slot_nb_*",
	"type_call",
	"wrapperdescr_call",
	"gen_send_ex*",
	"gen_iternext",
	"PyGen_am_send",
	"_PyGen_Send",
	"PyIter_Send",
	"run_mod",
	"run_eval_code_obj",
	"pyrun_*",
	"_PyRun_*",
	"pymain_run_*",
	// HotSpot
	"JavaCalls::call*",
	"os::os_exception_wrapper(*",
	"jni_invoke_*",
	"jni_Call*Method*",
	// V8
	"Builtins_*Handler",
	"Builtins_Interpreter*",
	"Builtins_Baseline*",
	"Builtins_JS*Entry*",
	"Builtins_JSConstructStub*",
	"Builtins_JSBuiltinsConstructStub",
	"Builtins_CEntry_*",
	"Builtins_Call",
	"Builtins_Call_*",
	"Builtins_CallFunction*",
	"Builtins_CallBoundFunction",
	"Builtins_CallApiCallback*",
	"Builtins_Call*Varargs",
	"Builtins_CallWith*",
	"Builtins_Construct",
	"Builtins_Construct_*",
	"Builtins_ConstructFunction*",
	"Builtins_AdaptorWithBuiltinExitFrame*",
	"Builtins_ResumeGeneratorTrampoline",
	"Builtins_JSToWasmWrapper*",
	"Builtins_GenericJSToWasmWrapper",
	"v8::Function::Call(*",
	"v8::Object::CallAsFunction(*",
	"v8::internal::Execution::*Call*",
	"v8::internal::Execution::New(*",
	"v8::internal::(anonymous namespace)::Invoke(*",
	"v8::internal::(anonymous namespace)::InvokeWithTryCatch(*",
};

static const struct routine *routine_of(const struct analysis *analysis, uint32_t frame)
{
	return analysis_site_routine(analysis, analysis->first_site[frame]);
}

static bool is_dispatch(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if ((*patterns[i] == '*' || *patterns[i] == *name) &&
		    g_pattern_match_simple(patterns[i], name))
			return true;
	return false;
}

static bool has_language(const struct profile *profile)
{
	profile_for_each(profile, TABLE_OBJECT, id)
		if (language_of_object(profile, id))
			return true;
	return false;
}

/** What a Python function calls is always the interpreter's loop, though it may have no name. */
static bool is_loop(const struct analysis *analysis, const struct stack *node)
{
	const struct profile *profile = analysis->profile;
	const struct frame *caller =
		profile_frame(profile, profile_stack(profile, node->parent)->frame);
	const struct routine *routine = routine_of(analysis, node->frame);
	return !routine->named && language_of_object(profile, caller->object) == LANGUAGE_PYTHON &&
	       profile_object(profile, routine->object)->kind == OBJECT_FILE;
}

/** With `-X perf`, Python runs each function through a stub that is named for it. */
static bool is_trampoline(const struct analysis *analysis, const struct routine *routine)
{
	return profile_object(analysis->profile, routine->object)->kind == OBJECT_JIT &&
	       g_str_has_prefix(routine->full_name, "py::");
}

static bool is_of_jvm(const struct routine *routine)
{
	static const char *const files[] = { "java", "libjli.so", "libjvm.so", NULL };
	return g_strv_contains(files, text_base_name(routine->object_path));
}

/** By routine. */
static uint8_t *find_roles(const struct analysis *analysis)
{
	const struct routine *routines = analysis->routines;
	g_autofree bool *is_runtime = g_new0(bool, profile_len(analysis->profile, TABLE_OBJECT));
	for (uint32_t i = 0; i < analysis->nr_routines; i++)
		is_runtime[routines[i].object] |=
			g_str_equal(routines[i].full_name, PYTHON_LOOP) || is_of_jvm(&routines[i]);
	uint8_t *roles = g_new0(uint8_t, analysis->nr_routines);
	for (uint32_t i = 0; i < analysis->nr_routines; i++) {
		if (language_of_object(analysis->profile, routines[i].object))
			roles[i] = ROLE_LANGUAGE;
		else if (routines[i].named && (is_dispatch(routines[i].full_name) ||
					       is_trampoline(analysis, &routines[i])))
			roles[i] = ROLE_DISPATCH;
		else if (!routines[i].named && routines[i].object && is_runtime[routines[i].object])
			roles[i] = ROLE_UNNAMED_RUNTIME;
	}
	return roles;
}

uint32_t *dispatch_hide(struct analysis *analysis)
{
	struct profile *profile = analysis->internal->overlay;
	if (!has_language(profile))
		return NULL;
	g_autofree uint8_t *roles = find_roles(analysis);
	uint32_t nr_stacks = profile_len(profile, TABLE_STACK);
	g_autofree uint8_t *role_of = g_new0(uint8_t, nr_stacks);
	g_autofree bool *leads_to_language = g_new0(bool, nr_stacks);
	for (uint32_t id = nr_stacks - 1; id; id--) {
		const struct stack *node = profile_stack(profile, id);
		role_of[id] = roles[routine_of(analysis, node->frame) - analysis->routines];
		leads_to_language[id] |= role_of[id] == ROLE_LANGUAGE;
		leads_to_language[node->parent] |= leads_to_language[id];
	}

	g_autofree bool *is_in_language = g_new0(bool, nr_stacks);
	g_autofree uint32_t *as_caller = g_new0(uint32_t, nr_stacks); // of a language's frame
	uint32_t *twins = g_new0(uint32_t, nr_stacks);
	for (uint32_t id = 1; id < nr_stacks; id++) {
		struct stack node = *profile_stack(profile, id);
		enum role role = role_of[id];
		is_in_language[id] = role == ROLE_LANGUAGE || is_in_language[node.parent];
		as_caller[id] = as_caller[node.parent];
		if (leads_to_language[id] && (role == ROLE_SHOWN || role == ROLE_LANGUAGE))
			as_caller[id] = profile_push_frame(profile, as_caller[id], node.frame);
		if (!is_in_language[id])
			twins[id] = id;
		else if (role == ROLE_LANGUAGE)
			twins[id] = as_caller[id];
		else if (role == ROLE_DISPATCH || is_loop(analysis, &node))
			twins[id] = twins[node.parent];
		else
			twins[id] = profile_push_frame(profile, twins[node.parent], node.frame);
	}

	uint32_t nr_with_twins = profile_len(profile, TABLE_STACK);
	twins = g_renew(uint32_t, twins, nr_with_twins);
	for (uint32_t id = nr_stacks; id < nr_with_twins; id++)
		twins[id] = id;
	return twins;
}

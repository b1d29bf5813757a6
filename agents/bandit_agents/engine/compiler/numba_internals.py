"""The only module that imports Numba's private interfaces. Check it first when a new Numba breaks something.

Numba optimises every function by itself, and again inside each caller. Here the functions are only translated,
and a kernel is optimised once as a whole, which compiles several times sooner.
"""

import gc
import pickle
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numba
from llvmlite import ir as llvm
from numba.core import (
    analysis,
    caching,
    cgutils,
    codegen,
    compiler,
    compiler_machinery,
    ir,
    ir_utils,
    serialize,
    typed_passes,
    untyped_passes,
)
from numba.core.callconv import CPUCallConv
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import RefType, iternext_impl
from numba.core.lowering import Lower
from numba.core.registry import cpu_target
from numba.core.typing.templates import AttributeTemplate

__all__ = ["AttributeTemplate", "CPUCallConv", "Lower", "RefType", "cgutils", "ir", "iternext_impl"]

# For closures, `with`, array expressions and reference counts, which only a user's code may need.
_PASSES_WE_NEVER_NEED = (
    "inline_closure_likes",
    "with_lifting",
    "nopython_rewrites",
    "literal_unroll",
    "annotate_types",
    "make_function_op_code_to_jit_function",
    "inline_inlinables",
    "find_literally",
    "nopython_supported_feature_validation",
    "ir_legalization",
)
# A Numba dispatcher or type, an LLVM value, and the like. None of them has type hints.
Untyped = Any
Kernel = Callable[..., Any]


class _Fragment(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A function's LLVM code, to be inlined into a kernel."""

    vectors_in_a_loop = 0

    def add_ir_module(self, module: Untyped) -> None:
        _prefer_wide_vectors(module)
        if self.vectors_in_a_loop:
            _keep_loops_for_vectorising(module, self.vectors_in_a_loop)
        _expect_no_early_return(module)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Untyped) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        """It has no machine code, and so no place for Numba to put its environment."""
        self._finalized, self._codegen = True, SimpleNamespace(set_env=lambda name, environment: None)
        return 0


class _Whole(_Fragment):
    """A kernel, with every fragment that it reaches."""

    finalize = codegen.JITCodeLibrary.finalize
    get_pointer_to_function = codegen.JITCodeLibrary.get_pointer_to_function

    def add_linking_library(self, library: Untyped) -> None:
        if library not in self._linking_libraries:
            super().add_linking_library(library)
            for callee in library._linking_libraries if isinstance(library, _Fragment) else ():
                self.add_linking_library(callee)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            # What Python never calls can be dropped once it is inlined.
            if (
                not function.is_declaration
                and "cpython" not in function.name
                and b"alwaysinline" in function.attributes
            ):
                function.linkage = "internal"
        for options in {"opt": 0, "loop_vectorize": False, "cost": "cheap"}, {}:
            manager, builder = self._codegen._module_pass_manager(**options)
            manager.run(self._final_module, builder)


def _prefer_wide_vectors(module: Untyped) -> None:
    """On Intel, LLVM uses half of an AVX-512 register unless told. An attribute leaves other Numba code as it is."""
    for function in module.functions:
        if has_avx512() and function.blocks:
            # llvmlite's own `add` takes only the attributes that have no value.
            set.add(function.attributes, '"prefer-vector-width"="512"')


def _expect_no_early_return(module: Untyped) -> None:
    """LLVM takes the formula after `if arm.pulls == 0: return ...` to run half of the time, and so not to be worth
    vector code. This tells it that the way to a bare `return` is rare.
    """
    for function in module.functions:
        for block in function.blocks:
            branch = block.terminator
            if isinstance(branch, llvm.ConditionalBranch) and "prof" not in branch.metadata:
                leaves = [_only_returns(side) for side in branch.operands[1:]]
                if leaves[0] != leaves[1]:
                    branch.set_weights([1 if leaf else 19 for leaf in leaves])


def _only_returns(block: Untyped) -> bool:
    computes = any(instruction.opname in ("call", "fadd", "fsub", "fmul", "fdiv") for instruction in block.instructions)
    return isinstance(block.terminator, llvm.Ret) and not computes


def _keep_loops_for_vectorising(module: Untyped, vectors: int) -> None:
    """LLVM would unroll a short loop over lanes before it could make vector code of it."""
    hints = [
        module.add_metadata(["llvm.loop.unroll.disable"]),
        module.add_metadata(["llvm.loop.interleave.count", llvm.IntType(32)(vectors)]),
    ]
    for function in module.functions:
        loops: dict[str, Untyped] = {}
        for block in function.blocks:
            for target in block.terminator.operands if block.terminator else ():
                # Numba names a block after its place in the bytecode, so a loop is a jump to a lower number.
                start, end = re.fullmatch(r"B(\d+)", getattr(target, "name", "")), re.match(r"B(\d+)", block.name)
                if isinstance(target, llvm.Block) and start and end and int(start[1]) <= int(end[1]):
                    if target.name not in loops:
                        loops[target.name] = loop = llvm.MDValue(module, (), name=str(len(module.metadata)))
                        loop.operands = (loop, *hints)
                    block.terminator.set_metadata("llvm.loop", loops[target.name])


def dispatcher(
    function: Callable[..., object],
    rewrite: Callable[[Untyped], None],
    lowering: type | None,
    explain: Callable[[Exception], Exception],
    vectors_in_a_loop: int,
    **options: bool,
) -> Untyped:
    """The function as Numba's. With `forceinline` it is a fragment, and otherwise a kernel.

    `rewrite` changes its intermediate form before types are inferred. A user's function has a `lowering` of its own,
    and `explain` gives the error to raise in place of Numba's.
    """

    class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
        def define_pipelines(self) -> list[Untyped]:
            kind = _Fragment if options.get("forceinline") else _Whole
            self.state.library = library = kind(self.state.targetctx.codegen(), function.__qualname__)
            library.vectors_in_a_loop = vectors_in_a_loop
            library.enable_object_caching()
            self.state.metadata["rewrite"] = rewrite
            passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
            passes.add_pass_after(_Rewriting, untyped_passes.InlineClosureLikes)
            if lowering:
                checked = _lowering_pass(lowering)
                passes.passes = [
                    (checked if it is typed_passes.NativeLowering else it, text) for it, text in passes.passes
                ]
            else:
                passes.passes = [each for each in passes.passes if each[0].name() not in _PASSES_WE_NEVER_NEED]
            passes.finalize()
            return [passes]

        def compile_extra(self, function: Untyped) -> Untyped:
            try:
                return super().compile_extra(function)
            except Exception as error:
                raise explain(error) from None

    # Division checks and reference counts would block vector code. Without the latter, nothing allocates.
    fixed = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "pipeline_class": Pipeline}
    return numba.njit(function, **fixed, **options)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _Rewriting(compiler_machinery.FunctionPass):  # type: ignore[misc]
    _name = "bandit_agents_rewriting"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Untyped) -> bool:
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        state.metadata.pop("rewrite")(state)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


@cache
def _lowering_pass(lowering: type) -> Untyped:
    members = {"_name": "bandit_agents_lowering", "lowering_class": lowering}
    kind = type("Lowering", (typed_passes.NativeLowering,), members)
    return compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)(kind)


def definitions(function: Untyped, variable: Untyped) -> list[Untyped]:
    """All that the intermediate form of a function assigns to a variable."""
    return list(function._definitions.get(variable.name, ()))


def operand(node: Untyped, name: str) -> Untyped:
    """An attribute of a statement or an expression of the intermediate form, or None."""
    return node._kws.get(name) if isinstance(node, ir.Expr) else getattr(node, name, None)


def may_be_unset(function: Untyped) -> set[str]:
    """The variables that some path reads before it sets them."""
    blocks, uses = function.blocks, analysis.compute_use_defs(function.blocks)
    needed, grew = {label: set(names) for label, names in uses.usemap.items()}, True
    while grew:
        grew = False
        for label, block in blocks.items():
            later = set().union(*(needed[target] for target in block.terminator.get_targets())) - uses.defmap[label]
            grew |= not later <= needed[label]
            needed[label] |= later
    return {name for name in needed[min(blocks)] if not name.startswith("$")}


def call(context: Untyped, builder: Untyped, function: Untyped, signature: Untyped, values: Untyped) -> Untyped:
    """Emits a call of a dispatcher, and returns its status and its result. An error is not passed on."""
    compiled = function.overloads[signature.args]
    context.add_linking_libs([compiled.library])
    return context.call_internal_no_propagate(builder, compiled.fndesc, signature, values)


def processor() -> tuple[str, ...]:
    """All that tells one kind of machine code from another."""
    return (*cpu_target.target_context.codegen().magic_tuple(), repr(numba.config.OPT))


@cache
def has_avx512() -> bool:
    return "+avx512f" in processor()[2]


def cache_folder() -> Path | None:
    """Where Numba would cache this package, or None if it has nowhere to write."""
    try:
        return Path(caching.FunctionCache(cache_folder).cache_path)
    except RuntimeError:
        return None


def compiled_for(kernel: Untyped, arguments: tuple[Untyped, ...]) -> Untyped:
    """Its `entry_point` skips Numba's dispatch, and with it any check of types."""
    with global_compiler_lock:
        # The compiler makes so many objects that collecting garbage would take a fifth of its time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            kernel.compile(arguments)
        finally:
            if collecting:
                gc.enable()
    compiled = kernel.overloads[arguments]
    # The fragments need their environments to `print`.
    for environment in compiled._find_referenced_environments():
        compiled.library.codegen.set_env(environment.env_name, environment)
    return compiled


def machine_code(compiled: Untyped) -> bytes:
    return bytes(serialize.dumps(compiled._reduce()))


def load(code: bytes) -> Untyped:
    with global_compiler_lock:
        return compiler.CompileResult._rebuild(cpu_target.target_context, *pickle.loads(code))

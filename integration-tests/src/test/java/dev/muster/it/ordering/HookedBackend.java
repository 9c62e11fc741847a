package dev.muster.it.ordering;

import static java.lang.constant.ConstantDescs.CD_String;
import static java.lang.constant.ConstantDescs.CD_VarHandle;
import static java.lang.constant.ConstantDescs.CD_void;

import dev.muster.JoinOptions;
import dev.muster.collective.CollectiveProvider;
import dev.muster.cpu.internal.collective.CpuProvider;
import dev.muster.cpu.internal.device.HostDeviceProvider;
import dev.muster.provider.MusterProvider;
import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.InvokeInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.List;

/** Loads the compiled {@code cpu} backend a second time, with its accesses to memory turned into calls of {@link Hooks}. */
final class HookedBackend extends ClassLoader {
    private static final List<String> PACKAGES = List.of(
            "dev.muster.cpu.internal.collective.",
            "dev.muster.cpu.internal.device.",
            "dev.muster.cpu.internal.memory.");
    private static final ClassDesc HOOKS = ClassDesc.of(Hooks.class.getName());

    HookedBackend() {
        super(HookedBackend.class.getClassLoader());
    }

    JoinOptions.Builder options() throws ReflectiveOperationException {
        return JoinOptions.builder().provider(hooked(HostDeviceProvider.class)).backend((CollectiveProvider)
                hooked(CpuProvider.class));
    }

    private MusterProvider hooked(Class<? extends MusterProvider> type) throws ReflectiveOperationException {
        return loadClass(type.getName())
                .asSubclass(MusterProvider.class)
                .getConstructor()
                .newInstance();
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (PACKAGES.stream().noneMatch(name::startsWith)) {
            return super.loadClass(name, resolve);
        }
        Class<?> loaded = findLoadedClass(name);
        return loaded != null ? loaded : findClass(name);
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        try (InputStream original = getResourceAsStream(name.replace('.', '/') + ".class")) {
            ClassFile format = ClassFile.of(
                    ClassFile.ClassHierarchyResolverOption.of(ClassHierarchyResolver.ofClassLoading(getParent())));
            byte[] bytes = format.transformClass(
                    format.parse(original.readAllBytes()),
                    ClassTransform.transformingMethodBodies(HookedBackend::hook));
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    private static void hook(CodeBuilder code, CodeElement element) {
        if (!(element instanceof InvokeInstruction call)) {
            code.with(element);
            return;
        }
        String owner = call.owner().asSymbol().displayName();
        String name = call.name().stringValue();
        MethodTypeDesc type = call.typeSymbol();
        if (owner.equals("VarHandle")) {
            hookVarHandle(code, name, type);
        } else if (owner.equals("MemorySegment") && name.equals("copy") && type.parameterCount() == 5) {
            code.invokestatic(HOOKS, name, type);
        } else if (owner.equals("Reducer") && name.startsWith("reduce")) {
            code.invokestatic(
                    HOOKS, name, type.insertParameterTypes(0, call.owner().asSymbol()));
        } else if (owner.equals("SharedFiles") && name.equals("map")) {
            hookMap(code, call);
        } else {
            code.with(element);
        }
    }

    /** An access of any other shape has no hook, and so fails to link rather than going unseen. */
    private static void hookVarHandle(CodeBuilder code, String name, MethodTypeDesc type) {
        code.loadConstant(name);
        if (name.endsWith("Fence")) {
            code.invokestatic(HOOKS, "fence", MethodTypeDesc.of(CD_void, CD_String));
        } else {
            MethodTypeDesc hook =
                    type.insertParameterTypes(type.parameterCount(), CD_String).insertParameterTypes(0, CD_VarHandle);
            code.invokestatic(HOOKS, name.startsWith("get") ? "load" : "store", hook);
        }
    }

    /** Keeps a copy of the path, which is the first of three arguments, for the hook that gets the result. */
    private static void hookMap(CodeBuilder code, InvokeInstruction map) {
        int arena = code.allocateLocal(TypeKind.REFERENCE);
        int mode = code.allocateLocal(TypeKind.REFERENCE);
        code.astore(arena).astore(mode).dup().aload(mode).aload(arena).with(map);
        ClassDesc segment = map.typeSymbol().returnType();
        code.invokestatic(
                HOOKS, "mapped", MethodTypeDesc.of(segment, map.typeSymbol().parameterType(0), segment));
    }
}

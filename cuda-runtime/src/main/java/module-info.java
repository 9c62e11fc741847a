/** The CUDA memory pools, streams and events that both GPU backends share. It has no API. */
@SuppressWarnings("module") // The modules that the qualified export names are built later.
module dev.muster.cuda {
    requires transitive dev.muster.api;

    exports dev.muster.cuda.internal to
            dev.muster.jcuda,
            dev.muster.panama;
}

# Every command of the manual's shell blocks, on one line and without its comment. One that is run comes with the pieces
# of text that it must print. Engine is the README's code.

plain:
  ./muster plan examples/two-nodes.yaml: [moe.tp_ep]
  ./muster plan examples/two-nodes.yaml --json: ['"scatter_index"']
  ./muster plan examples/two-nodes.yaml --svg plan.svg: []
  ./muster run --ranks 4 -- java -cp engine.jar Engine: &engine
    [rank 0 has 3.0, rank 1 has 3.0, rank 2 has 3.0, rank 3 has 3.0]
  ./muster run examples/pipeline.yaml -- sh -c 'echo $MUSTER_PROCESS runs $MUSTER_STAGES':
    [frontend runs tokenize, thinker_tp1 runs thinker]
  ./muster plan examples/tp2-pp2.yaml --model examples/models/llama-3.1-70b.json --gpu h100: [The KV cache holds]
  ./muster advise --model examples/models/llama-3.1-70b.json --gpu h100 --gpus 8 --top 3: [--tensor-parallel-size 8]
  ./muster advise --model examples/models/deepseek-v3.json --gpu h100 --gpus 64 --write layout.yaml --svg advice.svg:
    [attn-dp=64 ep=64]
  ./muster plan examples/tp2-pp2.yaml: [attention.tp]

thorough:
  ./muster doctor: [cpu]
  java -cp 'cli/target/lib/*' Sum.java: ['rank 0 of 1 has [1.0, 10.0]']
  ./muster run --ranks 4 -- java -cp 'cli/target/lib/*' Sum.java: ['rank 3 of 4 has [10.0, 40.0]']
  ./muster run examples/tp2-pp2.yaml -- java -cp 'cli/target/lib/*' Stages.java: [stage 0 ends with 2.0, stage 1 ends with 4.0]
  java -cp 'cli/target/lib/*' FeedForward.java: ['50 units here; output[0] is 0.0262']
  ./muster run --ranks 4 -- java -cp 'cli/target/lib/*' FeedForward.java:
    ['13 units here; output[0] is 0.0262', '12 units here; output[0] is 0.0262']
  ./muster rehearse examples/tp2-pp2.yaml --model examples/models/tiny-llama --prompt-ids 1,72,101 --tokens 20:
    ['Tokens: 108,108,111,32,102,114,111,109', 'OK: ']
  ./muster rehearse examples/moe-8.yaml: [8 ranks on cpu]
  torchrun --nproc-per-node 4 --no-python java -cp engine.jar Engine: *engine
  mpirun -np 4 --bind-to none java --enable-native-access=ALL-UNNAMED -cp engine.jar Engine: *engine
  mpirun -n 4 ./muster rehearse deployment.yaml: [attention.tp]
  mpirun -np 2 ./muster bench allreduce: ['4194304']
  mpirun -n 2 ./muster doctor: [MPICH]
  ./muster run --ranks 4 -- java -XX:StartFlightRecording=filename=rank-%p.jfr -cp engine.jar Engine: *engine
  for file in rank-*.jfr; do jfr print --events dev.muster.Call "$file"; done: ['all-reduce(1 fp32, sum)']
  ./muster trace rank-*.jfr -o trace.json: [calls of 4 ranks, waited for]
  ./muster bench allreduce --ranks 4 --backend tcp --algorithm bruck -e 1K: [algorithm bruck]
  ./muster bench allgather --ranks 4 --class-path $jar --algorithm ring-all-gather -e 1K: [algorithm ring-all-gather]
  ./muster bench allreduce --ranks 2 --bind --touch -b 16K -e 128M: ['134217728']
  ./muster bench allreduce --ranks 2 --class-path $ring: [backend ring]
  MUSTER_CLASS_PATH=$ring ./muster rehearse examples/moe-8.yaml: [8 ranks on ring]
  echo Hello | java -jar examples/tiny-engine/target/tiny-engine.jar examples/models/tiny-llama --threads 4: &ready
    ['world size 4, backend cpu', Hello from every rank.]
  echo Hello | ./muster run --ranks 4 -- java -jar examples/tiny-engine/target/tiny-engine.jar examples/models/tiny-llama:
    *ready

never:
  They are the build that runs this test, or a part of it:
    - ./mvnw verify
    - ./mvnw verify -Pthorough
    - .ci/run
    - ./mvnw spotless:apply
    - ./mvnw -pl core -am test
    - ./mvnw -Plint verify
    - ./mvnw test -pl integration-tests -am -Dsurefire.failIfNoSpecifiedTests=false -Dtest='CpuConformanceTest#rule1AllReduce' -Dmuster.testkit.seeds=50
    - ./mvnw test -Pthorough -pl integration-tests -am -Dsurefire.failIfNoSpecifiedTests=false -Dtest='**/it/mpi/*Test,TwoHostsTest'
    - ./mvnw verify -Pthorough -pl stress-tests -am -Dtest=JcstressTest -Dsurefire.failIfNoSpecifiedTests=false -Dmuster.jcstress='-m quick'
    - scripts/check-releases
    - scripts/record-release COMMIT VERSION
  They write to the user's Maven repository or need it filled; scripts/check-packages does the like in a private one:
    - ./mvnw install -DskipTests
    - ./mvnw -Prelease clean install
    - ./mvnw -f examples/jlama package
    - ./mvnw -f examples/ring-algorithm package
    - ./mvnw -f examples/ring-backend package
    - ./mvnw -f examples/ring-backend install
    - ./mvnw -f examples/tiny-engine package
    - ./mvnw -f examples/tiny-engine -Pring package
  It installs programs, which no test does:
    - scripts/tools openmpi mpich
  They need a GPU, or build for one; integration-tests/gpu/check runs a short form on the stand-ins:
    - scripts/gpu-bundle
    - tar -xf muster-gpu.tar.xz && muster-gpu/run
  They need a cluster:
    - mpirun -n 16 --host a:8,b:8 --bind-to none java --enable-native-access=ALL-UNNAMED -cp 'lib/*' com.example.Engine
    - RANK=0 WORLD_SIZE=4 MASTER_ADDR=10.0.0.1 MASTER_PORT=29500 java -cp engine.jar Engine
    - the script in docs/launching.md
    - kubectl create secret generic engine --from-literal=secret="$(head -c 32 /dev/urandom | base64)"
  It needs a checkpoint with a tokenizer; the example's own test runs it on one that it generates:
    - java -jar examples/jlama/target/jlama.jar path/to/checkpoint 4 'Once upon a time'
  They take minutes, on an idle machine:
    - java -cp examples/jlama/target/jlama.jar dev.muster.examples.jlama.bench.DecodeBenchmark /tmp/llama-4-layers --rounds 4
    - integration-tests/bench/compare --rounds 7 --plot docs/performance.svg
    - integration-tests/bench/compare --heat general --heat crowded --heat tcp --heat mpi -b 32 -e 40000000 -f 16 --warm 120
    - integration-tests/bench/compare --heat '4 hosts' --heat '4 hosts, broadcast' --heat '2 hosts' -b 32 -e 9000000 -f 16 --warm 240
    - ./muster bench allreduce --bind --cold 5 -b 32 -e 8K -f 256
    - integration-tests/bench/scan
    - integration-tests/soak

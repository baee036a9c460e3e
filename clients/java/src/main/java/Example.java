import com.google.protobuf.Any;
import com.google.rpc.ErrorInfo;
import hive.agent.v1.AgentServiceGrpc;
import hive.agent.v1.ChatRequest;
import hive.agent.v1.TurnEvent;
import hive.memory.v1.CreateMemoryRequest;
import hive.memory.v1.GetMemoryRequest;
import hive.memory.v1.Memory;
import hive.memory.v1.MemoryServiceGrpc;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.MetadataUtils;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** Stores a memory, streams a turn and reads an error. */
public final class Example {
  public static void main(String[] args) throws Exception {
    var address = System.getenv().getOrDefault("HIVE_ADDRESS", "127.0.0.1:50051");
    var agentChannel = connect(address);
    var memoryChannel = connect(System.getenv().getOrDefault("HIVE_MEMORY_ADDRESS", address));
    try {
      var memory =
          MemoryServiceGrpc.newBlockingStub(memoryChannel).withDeadlineAfter(5, TimeUnit.MINUTES);
      var decision =
          Memory.newBuilder().setType(Memory.Type.DECISION).setContent("We deploy on Tuesdays.");
      var stored =
          memory.createMemory(
              CreateMemoryRequest.newBuilder()
                  .setMemory(decision)
                  .setRequestId(UUID.randomUUID().toString()) // makes the call safe to repeat
                  .build());
      System.out.println("stored " + stored.getId());

      // If the stream breaks, the turn goes on. WatchTurn picks it up after the last sequence.
      var question =
          ChatRequest.newBuilder()
              .setRoomId("demo")
              .setText("When do we deploy?")
              .setRequestId(UUID.randomUUID().toString())
              .build();
      AgentServiceGrpc.newBlockingStub(agentChannel).chat(question).forEachRemaining(Example::show);

      try {
        memory.getMemory(GetMemoryRequest.newBuilder().setId("no-such-id").build());
      } catch (StatusRuntimeException refusal) {
        var status = refusal.getStatus();
        for (Any detail : StatusProto.fromThrowable(refusal).getDetailsList()) {
          if (detail.is(ErrorInfo.class)) {
            var reason = detail.unpack(ErrorInfo.class).getReason();
            System.out.printf("%s (%s): %s%n", status.getCode(), reason, status.getDescription());
          }
        }
      }
    } finally {
      agentChannel.shutdownNow().awaitTermination(5, TimeUnit.SECONDS);
      memoryChannel.shutdownNow().awaitTermination(5, TimeUnit.SECONDS);
    }
  }

  private static ManagedChannel connect(String address) {
    var headers = new Metadata();
    var token = System.getenv("HIVE_TOKEN");
    if (token != null) {
      headers.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
    }
    // For TLS: TlsChannelCredentials.create().
    return Grpc.newChannelBuilder(address, InsecureChannelCredentials.create())
        // Spreads calls over the replicas behind a headless Kubernetes service.
        .defaultLoadBalancingPolicy("round_robin")
        .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
        .build();
  }

  private static void show(TurnEvent event) {
    switch (event.getEventCase()) {
      case TEXT_DELTA -> System.out.print(event.getTextDelta().getText());
      case STEP_RESET -> System.out.println(" [discarded]");
      case PAUSED -> fail("the turn waits for approval; decide with ResumeTurn");
      case FINISHED -> {
        System.out.println();
        var turn = event.getFinished().getTurn();
        if (turn.hasError()) {
          fail(turn.getError().getMessage());
        }
      }
      default -> {}
    }
  }

  private static void fail(String message) {
    System.err.println(message);
    System.exit(1);
  }
}

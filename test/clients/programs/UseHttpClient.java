import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

public class UseHttpClient {
  public static void main(String[] args) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(System.getenv("API_URL")))
        .header("Authorization", "Bearer " + System.getenv("ACME_API_KEY"))
        .build();
    var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    System.out.println(reply.headers().map() + " " + reply.body());
    System.exit(reply.statusCode() == 200 ? 0 : 1);
  }
}

// Preloaded into a peer that would listen on every interface. It gets a free loopback port instead, and prints it.
import { Server } from "node:net";

const { listen } = Server.prototype;
Server.prototype.listen = function (...args) {
  this.keepAliveTimeout = 0;
  this.once("listening", () => console.log(`http://127.0.0.1:${this.address().port}`));
  return listen.call(
    this,
    0,
    "127.0.0.1",
    args.find((argument) => typeof argument === "function"),
  );
};

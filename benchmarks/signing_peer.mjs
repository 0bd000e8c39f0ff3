// aoconnect's side of signing.py. It takes a key, then one job a line, and answers with the times.
import { createInterface } from "node:readline"
import { connect, createSigner } from "@permaweb/aoconnect"

globalThis.fetch = () => { throw new Error("signing needs no network") }
const { signMessage } = connect({ MODE: "legacy" })
let signer
for await (const line of createInterface({ input: process.stdin })) {
  if (!signer) {
    signer = createSigner(JSON.parse(line))
    continue
  }
  const { message, items } = JSON.parse(line)
  const times = []
  let signed
  while (times.length < items) {
    const start = performance.now()
    signed = await signMessage({ ...message, signer })
    times.push(performance.now() - start)
  }
  console.log(JSON.stringify({ times, item: Buffer.from(signed.raw).toString("base64") }))
}

// PYTHONPATH=. node demo.js
const addon = require("./python.node");

const python = (name, ...args) => addon.call("shop", name, JSON.stringify(args)).then(JSON.parse);

async function main() {
  console.log(await Promise.all([python("price", "tea"), python("price", "cake")]));
  await python("price", "soup").catch((error) => console.log(error.message));
}

main();

// The twin of read_files.py.
const assert = require("assert");
const fs = require("fs");

const folder = process.argv[2];
const [size, lanes] = process.argv.slice(3).map(Number);
const everyPath = fs.readdirSync(folder).map((name) => `${folder}/${name}`);

async function lane(paths, first) {
  for (let index = first; index < paths.length; index += lanes) {
    assert((await fs.promises.readFile(paths[index])).length === size);
  }
}

async function measure() {
  let began;
  for (const paths of [everyPath.slice(0, everyPath.length / 5), everyPath]) {
    began = performance.now();
    await Promise.all(Array.from({ length: lanes }, (_, first) => lane(paths, first)));
  }
  console.log(everyPath.length / ((performance.now() - began) / 1000));
}

measure();

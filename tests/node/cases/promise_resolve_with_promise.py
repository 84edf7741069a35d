# Resolving with a promise costs two extra jobs; Promise.resolve(promise) costs none.
from pylibuv import node


def ruler(last, n=1):
    """Print one line per round of the microtask queue."""

    def job(_):
        print("job", n)
        if n < last:
            ruler(last, n + 1)

    node.Promise.resolve().then(job)


done = node.Promise.resolve()
node.Promise(lambda resolve, reject: resolve(done)).then(lambda _: print("resolved with a promise"))
node.Promise(lambda resolve, reject: resolve("value")).then(
    lambda _: print("resolved with a value")
)
node.Promise.resolve(done).then(lambda _: print("Promise.resolve of a promise"))
print("same object" if node.Promise.resolve(done) is done else "new object")
ruler(4)

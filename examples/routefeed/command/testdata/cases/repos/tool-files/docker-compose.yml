services: {a: {image: b}}

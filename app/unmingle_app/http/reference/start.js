const url = new URL("../openapi.json", document.currentScript.src).pathname;
SwaggerUIBundle({ url, dom_id: "#reference", deepLinking: true, validatorUrl: null });

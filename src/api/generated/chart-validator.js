// Written by `npm run generate` from schemas/source. Do not edit.
const g=l;var h=l;const f={$schema:"http://json-schema.org/draft-07/schema#",title:"Chart",type:"object",properties:{apiVersion:{type:"string",enum:["pawl.dev/v1"]},kind:{type:"string",enum:["Chart"]},
metadata:{type:"object",properties:{name:{type:"string",pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",patternErrorMessage:"lower-case letters, digits and inner hyphens",maxLength:53},namespace:{type:"stri\
ng",pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",patternErrorMessage:"lower-case letters, digits and inner hyphens",maxLength:63},labels:{type:"object",additionalProperties:{type:"string"}},annotations:{
type:"object",additionalProperties:{type:"string"}}},additionalProperties:!1,required:["name"]},spec:{$ref:"#/definitions/ChartSpec"}},additionalProperties:!1,required:["apiVersion","kind","metadata",
"spec"],definitions:{ChartSpec:{type:"object",properties:{path:{type:"string",minLength:1},repository:{type:"string"},chart:{type:"string"},version:{type:"string"},digest:{type:"string",pattern:"^sha2\
56:[0-9a-f]{64}$",patternErrorMessage:"sha256: and 64 hexadecimal digits"},valuesFiles:{type:"array",items:{type:"string"}},values:{type:"object"}},additionalProperties:!1}}},d=new RegExp("^[a-z0-9]([\
-a-z0-9]*[a-z0-9])?$","u"),k={type:"object",properties:{path:{type:"string",minLength:1},repository:{type:"string"},chart:{type:"string"},version:{type:"string"},digest:{type:"string",pattern:"^sha256\
:[0-9a-f]{64}$",patternErrorMessage:"sha256: and 64 hexadecimal digits"},valuesFiles:{type:"array",items:{type:"string"}},values:{type:"object"}},additionalProperties:!1},m=new RegExp("^sha256:[0-9a-f\
]{64}$","u");function o(i,{instancePath:n="",parentData:u,parentDataProperty:c,rootData:y=i}={}){let e=null,s=0;if(i&&typeof i=="object"&&!Array.isArray(i)){for(const r in i)if(!(r==="path"||r==="repo\
sitory"||r==="chart"||r==="version"||r==="digest"||r==="valuesFiles"||r==="values")){const t={instancePath:n,keyword:"additionalProperties",params:{additionalProperty:r}};e===null?e=[t]:e.push(t),s++}
if(i.path!==void 0){let r=i.path;if(typeof r=="string"){if(r.length<1){const t={instancePath:n+"/path",keyword:"minLength",params:{limit:1}};e===null?e=[t]:e.push(t),s++}}else{const t={instancePath:n+
"/path",keyword:"type",params:{type:"string"}};e===null?e=[t]:e.push(t),s++}}if(i.repository!==void 0&&typeof i.repository!="string"){const r={instancePath:n+"/repository",keyword:"type",params:{type:"\
string"}};e===null?e=[r]:e.push(r),s++}if(i.chart!==void 0&&typeof i.chart!="string"){const r={instancePath:n+"/chart",keyword:"type",params:{type:"string"}};e===null?e=[r]:e.push(r),s++}if(i.version!==
void 0&&typeof i.version!="string"){const r={instancePath:n+"/version",keyword:"type",params:{type:"string"}};e===null?e=[r]:e.push(r),s++}if(i.digest!==void 0){let r=i.digest;if(typeof r=="string"){if(!m.
test(r)){const t={instancePath:n+"/digest",keyword:"pattern",params:{pattern:"^sha256:[0-9a-f]{64}$"}};e===null?e=[t]:e.push(t),s++}}else{const t={instancePath:n+"/digest",keyword:"type",params:{type:"\
string"}};e===null?e=[t]:e.push(t),s++}}if(i.valuesFiles!==void 0){let r=i.valuesFiles;if(Array.isArray(r)){const t=r.length;for(let a=0;a<t;a++)if(typeof r[a]!="string"){const p={instancePath:n+"/val\
uesFiles/"+a,keyword:"type",params:{type:"string"}};e===null?e=[p]:e.push(p),s++}}else{const t={instancePath:n+"/valuesFiles",keyword:"type",params:{type:"array"}};e===null?e=[t]:e.push(t),s++}}if(i.values!==
void 0){let r=i.values;if(!(r&&typeof r=="object"&&!Array.isArray(r))){const t={instancePath:n+"/values",keyword:"type",params:{type:"object"}};e===null?e=[t]:e.push(t),s++}}}else{const r={instancePath:n,
keyword:"type",params:{type:"object"}};e===null?e=[r]:e.push(r),s++}return o.errors=e,s===0}function l(i,{instancePath:n="",parentData:u,parentDataProperty:c,rootData:y=i}={}){let e=null,s=0;if(i&&typeof i==
"object"&&!Array.isArray(i)){if(i.apiVersion===void 0){const r={instancePath:n,keyword:"required",params:{missingProperty:"apiVersion"}};e===null?e=[r]:e.push(r),s++}if(i.kind===void 0){const r={instancePath:n,
keyword:"required",params:{missingProperty:"kind"}};e===null?e=[r]:e.push(r),s++}if(i.metadata===void 0){const r={instancePath:n,keyword:"required",params:{missingProperty:"metadata"}};e===null?e=[r]:
e.push(r),s++}if(i.spec===void 0){const r={instancePath:n,keyword:"required",params:{missingProperty:"spec"}};e===null?e=[r]:e.push(r),s++}for(const r in i)if(!(r==="apiVersion"||r==="kind"||r==="meta\
data"||r==="spec")){const t={instancePath:n,keyword:"additionalProperties",params:{additionalProperty:r}};e===null?e=[t]:e.push(t),s++}if(i.apiVersion!==void 0){let r=i.apiVersion;if(typeof r!="string"){
const t={instancePath:n+"/apiVersion",keyword:"type",params:{type:"string"}};e===null?e=[t]:e.push(t),s++}if(r!=="pawl.dev/v1"){const t={instancePath:n+"/apiVersion",keyword:"enum",params:{allowedValues:f.
properties.apiVersion.enum}};e===null?e=[t]:e.push(t),s++}}if(i.kind!==void 0){let r=i.kind;if(typeof r!="string"){const t={instancePath:n+"/kind",keyword:"type",params:{type:"string"}};e===null?e=[t]:
e.push(t),s++}if(r!=="Chart"){const t={instancePath:n+"/kind",keyword:"enum",params:{allowedValues:f.properties.kind.enum}};e===null?e=[t]:e.push(t),s++}}if(i.metadata!==void 0){let r=i.metadata;if(r&&
typeof r=="object"&&!Array.isArray(r)){if(r.name===void 0){const t={instancePath:n+"/metadata",keyword:"required",params:{missingProperty:"name"}};e===null?e=[t]:e.push(t),s++}for(const t in r)if(!(t===
"name"||t==="namespace"||t==="labels"||t==="annotations")){const a={instancePath:n+"/metadata",keyword:"additionalProperties",params:{additionalProperty:t}};e===null?e=[a]:e.push(a),s++}if(r.name!==void 0){
let t=r.name;if(typeof t=="string"){if(t.length>53){const a={instancePath:n+"/metadata/name",keyword:"maxLength",params:{limit:53}};e===null?e=[a]:e.push(a),s++}if(!d.test(t)){const a={instancePath:n+
"/metadata/name",keyword:"pattern",params:{pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}};e===null?e=[a]:e.push(a),s++}}else{const a={instancePath:n+"/metadata/name",keyword:"type",params:{type:"string"}};
e===null?e=[a]:e.push(a),s++}}if(r.namespace!==void 0){let t=r.namespace;if(typeof t=="string"){if(t.length>63){const a={instancePath:n+"/metadata/namespace",keyword:"maxLength",params:{limit:63}};e===
null?e=[a]:e.push(a),s++}if(!d.test(t)){const a={instancePath:n+"/metadata/namespace",keyword:"pattern",params:{pattern:"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"}};e===null?e=[a]:e.push(a),s++}}else{const a={
instancePath:n+"/metadata/namespace",keyword:"type",params:{type:"string"}};e===null?e=[a]:e.push(a),s++}}if(r.labels!==void 0){let t=r.labels;if(t&&typeof t=="object"&&!Array.isArray(t)){for(const a in t)
if(typeof t[a]!="string"){const p={instancePath:n+"/metadata/labels/"+a.replace(/~/g,"~0").replace(/\//g,"~1"),keyword:"type",params:{type:"string"}};e===null?e=[p]:e.push(p),s++}}else{const a={instancePath:n+
"/metadata/labels",keyword:"type",params:{type:"object"}};e===null?e=[a]:e.push(a),s++}}if(r.annotations!==void 0){let t=r.annotations;if(t&&typeof t=="object"&&!Array.isArray(t)){for(const a in t)if(typeof t[a]!=
"string"){const p={instancePath:n+"/metadata/annotations/"+a.replace(/~/g,"~0").replace(/\//g,"~1"),keyword:"type",params:{type:"string"}};e===null?e=[p]:e.push(p),s++}}else{const a={instancePath:n+"/\
metadata/annotations",keyword:"type",params:{type:"object"}};e===null?e=[a]:e.push(a),s++}}}else{const t={instancePath:n+"/metadata",keyword:"type",params:{type:"object"}};e===null?e=[t]:e.push(t),s++}}
i.spec!==void 0&&(o(i.spec,{instancePath:n+"/spec",parentData:i,parentDataProperty:"spec",rootData:y})||(e=e===null?o.errors:e.concat(o.errors),s=e.length))}else{const r={instancePath:n,keyword:"type",
params:{type:"object"}};e===null?e=[r]:e.push(r),s++}return l.errors=e,s===0}export{h as default,g as validate};
